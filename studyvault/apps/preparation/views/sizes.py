"""Pages of size calculations."""

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_POST

from studyvault.apps.preparation.actions import sizes
from studyvault.apps.preparation.documents.sizes import QUESTION_TYPES
from studyvault.apps.preparation.presenters.sizes import describe_size
from studyvault.apps.preparation.selectors.sizes import get_answer, get_question
from studyvault.apps.studies.models import Role
from studyvault.apps.studies.permissions import STAFF_ROLES
from studyvault.apps.studies.selectors import design
from studyvault.web.common.forms.records import RecordForm
from studyvault.web.common.pages import Page, show_refusals_in, study_page


@study_page("ask_size", *STAFF_ROLES)
def request_size(page: Page, aim: str) -> HttpResponse:
    if aim not in QUESTION_TYPES:
        raise Http404
    last_sizing = page.study.sizings.filter(question__aim=aim).last()
    # The teams and the step's share start blank, so that they default to the study's current values.
    initial = (
        get_question(last_sizing).model_copy(update={"teams": None, "alpha_share": None})
        if last_sizing
        else None
    )
    form = RecordForm(QUESTION_TYPES[aim], page.post_data, initial)
    del form.fields["aim"]
    common_fields = ("power", "level", "training_fraction", "teams", "alpha_share")
    form.order_fields([name for name in form.fields if name not in common_fields])
    if form.is_valid():
        with show_refusals_in(form):
            sizing = sizes.request_size(**page.action_kwargs, question=form.record)
            return page.redirect("size", sizing.id)
    intro = "Say what would be just good enough, and what you hope is true. No outcome is read."
    return page.render(
        "studies/form.html",
        title=f"Study size: {QUESTION_TYPES[aim].__doc__}",
        intro=intro,
        form=form,
        button="Work it out",
    )


@study_page("size", *STAFF_ROLES)
def show_size(page: Page, size_id: str) -> HttpResponse:
    sizing = get_object_or_404(page.study.sizings, id=size_id)
    outline = design.read_outline(page.user, page.study) if page.study.manifest else None
    question = get_question(sizing)
    return page.render(
        "preparation/size.html",
        size=sizing,
        title=question.__doc__,
        sections=describe_size(question, get_answer(sizing)),
        outline=outline,
    )


@require_POST
@study_page("size_to_plan", Role.STATISTICIAN)
def apply_size_to_plan(page: Page, size_id: str) -> HttpResponse:
    sizes.apply_size_to_plan(**page.action_kwargs, sizing=get_object_or_404(page.study.sizings, id=size_id))
    messages.success(
        page.request,
        "The draft plan now has this size, with its criteria, assumptions and split, in place of any earlier size's.",
    )
    return page.redirect("sign_plan")
