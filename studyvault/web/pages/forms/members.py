"""Forms for teams and members."""

from typing import Any

from django import forms

from studyvault.apps.studies.models import Member, Role, Study, Team
from studyvault.web.common.forms.base import Form
from studyvault.web.common.forms.fields import build_reason_field, build_text_field


class TeamChoiceField(forms.ModelChoiceField):
    def label_from_instance(self, obj: Team) -> str:
        return obj.name


class MemberChoiceField(forms.ModelChoiceField):
    def label_from_instance(self, obj: Member) -> str:
        return f"{obj.label} ({obj.team.name if obj.team else obj.role})"


class TeamForm(Form):
    name = forms.CharField(label="Team's name", max_length=80)


class InvestigatorForm(Form):
    email = forms.EmailField(label="E-mail address")

    def __init__(self, data: Any, study: Study) -> None:
        super().__init__(data)
        self.fields["team"] = TeamChoiceField(study.teams.all(), label="Team")


class AnalystForm(Form):
    """A team's proposal of its outside analyst."""

    email = forms.EmailField(label="E-mail address to invite")
    reason = build_reason_field()


class MembershipChangeForm(Form):
    """Staff's proposal to invite a member, remove one, or both."""

    email = forms.EmailField(label="E-mail address to invite", required=False)
    role = forms.TypedChoiceField(
        label="Their role", choices=[("", "—"), *Role.choices], coerce=Role, empty_value=None, required=False
    )

    def __init__(self, data: Any, study: Study) -> None:
        super().__init__(data)
        current_members = study.members.filter(left_at=None)
        self.fields |= {
            "team": TeamChoiceField(study.teams.all(), label="Their team", required=False),
            "remove": MemberChoiceField(current_members, label="Person who leaves", required=False),
            "reason": build_reason_field(),
        }


class DisclosureForm(Form):
    def __init__(self, data: Any, study: Study) -> None:
        super().__init__(data)
        investigators = study.members.filter(role=Role.INVESTIGATOR, left_at=None, user__isnull=False)
        self.fields |= {
            "member": MemberChoiceField(investigators, label="Person who must know"),
            "specimens": build_text_field("Specimens", "Source IDs or that team's codes, one a line."),
            "reason": build_reason_field(),
        }

    def clean_specimens(self) -> list[str]:
        return self.cleaned_data["specimens"].splitlines()
