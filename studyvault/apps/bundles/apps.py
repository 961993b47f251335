from django.apps import AppConfig

from studyvault.apps.jobs.registry import JobKind


class BundlesConfig(AppConfig):
    name = "studyvault.apps.bundles"

    def ready(self) -> None:
        from studyvault.apps.studies.registry import Feature, register_feature

        register_feature(
            Feature(
                jobs={
                    "bundle": JobKind(
                        "studyvault.apps.bundles.tasks.build_bundle", "long", title="Bundle export or check"
                    )
                },
                periodic_tasks=["studyvault.apps.bundles.tasks.timestamp_chain_heads"],
                staff_events={"bundle.requested": "Bundle requested"},
            )
        )
