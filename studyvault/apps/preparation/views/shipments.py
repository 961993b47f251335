"""A lab's pages of its shipment."""

from django.contrib import messages
from django.http import HttpResponse

from studyvault.apps.preparation.actions import shipments
from studyvault.apps.preparation.computations.arrivals import count_statuses
from studyvault.apps.preparation.forms import ArrivalsForm
from studyvault.apps.preparation.presenters.layouts import build_plate_grids
from studyvault.apps.preparation.selectors.downloads import build_layout_file
from studyvault.apps.preparation.selectors.layouts import get_own_layout, read_plate_map, read_statuses
from studyvault.apps.studies.models import Role
from studyvault.web.common.forms.uploads import UploadForm
from studyvault.web.common.pages import Page, show_refusals_in, study_page
from studyvault.web.common.responses import build_download_response


@study_page("shipment", Role.INVESTIGATOR)
def show_shipment(page: Page) -> HttpResponse:
    layout = get_own_layout(page.viewer)
    plates, statuses = read_plate_map(page.viewer, layout), read_statuses(page.viewer, layout)
    is_upload = page.post_data is not None and "upload" in page.post_data
    initial = {
        name: "\n".join(code for code in plates.codes if statuses.get(code) == name)
        for name in ("missing", "failed")
    }
    form = ArrivalsForm(None if is_upload else page.post_data, initial=initial)
    upload = UploadForm(page.post_data, page.request.FILES) if is_upload else UploadForm()
    if (submitted_form := upload if is_upload else form).is_valid():
        with show_refusals_in(submitted_form):
            if is_upload:
                shipments.upload_arrivals(
                    **page.action_kwargs, content=b"".join(upload.cleaned_data["file"].chunks())
                )
            else:
                shipments.record_arrivals(**page.action_kwargs, **form.cleaned_data)
            messages.success(page.request, "Recorded. The coordinator can see it.")
            return page.redirect("shipment")
    plate_numbers = {str(number): number for number in dict.fromkeys(plates.plates)}
    current_plate = plate_numbers.get(page.request.GET.get("plate", ""), plates.plates[0])
    return page.render(
        "preparation/shipment.html",
        status_counts=count_statuses(plates, statuses),
        form=form,
        upload=upload,
        plate_numbers=plate_numbers.values(),
        current_plate=current_plate,
        grids=zip(plate_numbers.values(), build_plate_grids(plates), strict=True),
    )


@study_page("shipment_file", Role.INVESTIGATOR)
def download_shipment_file(page: Page, shipment_file: str) -> HttpResponse:
    return build_download_response(build_layout_file(page.viewer, get_own_layout(page.viewer), shipment_file))
