from django.apps import AppConfig


class StudiesConfig(AppConfig):
    name = "studyvault.apps.studies"

    def ready(self) -> None:
        from studyvault.apps.accounts.signals import invitation_accepted, invitation_accepting, user_renaming
        from studyvault.apps.studies.actions.members import join_study, lock_invited_study
        from studyvault.apps.studies.actions.renaming import record_renaming
        from studyvault.apps.studies.audit import ARGUMENT_CHECKS
        from studyvault.apps.studies.feature import FEATURE
        from studyvault.apps.studies.free_text import refuse_source_ids
        from studyvault.apps.studies.registry import register_feature

        invitation_accepting.connect(lock_invited_study)
        invitation_accepted.connect(join_study)
        user_renaming.connect(record_renaming)
        ARGUMENT_CHECKS.append(refuse_source_ids)
        register_feature(FEATURE)
