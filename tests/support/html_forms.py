"""Submits a page's forms through Django's test client, with the fields that a browser would send."""

from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import urlencode

from django.test import Client

FORM_CONTENT_TYPE = "application/x-www-form-urlencoded"


@dataclass
class HtmlForm:
    client: Client
    action: str
    values: dict[str, list[str]] = field(default_factory=dict)
    buttons: list[str] = field(default_factory=list)

    def submit(self, **changes):
        """Every call sends the same CSRF token, as a double click or a reload does."""
        values = self.values | changes
        if any(hasattr(value, "read") for value in values.values()):
            return self.client.post(self.action, values)
        return self.client.post(self.action, urlencode(values, doseq=True), FORM_CONTENT_TYPE)


class FormParser(HTMLParser):
    def __init__(self, client, path):
        super().__init__()
        self.client, self.path, self.forms = client, path, []
        self.form = self.text_tag = self.name = None

    def handle_starttag(self, tag, attribute_pairs):
        attributes = dict(attribute_pairs)
        if tag == "form":
            self.form = HtmlForm(self.client, attributes.get("action", self.path))
            self.forms.append(self.form)
        if self.form is None:
            return
        values, self.text_tag = self.form.values, tag
        if tag in ("select", "textarea"):
            self.name = attributes["name"]
        elif tag == "option" and ("selected" in attributes or self.name not in values):
            values[self.name] = [attributes["value"]]
        elif tag == "input" and "name" in attributes:
            is_choice = attributes["type"] in ("checkbox", "radio")
            if "checked" in attributes or not is_choice:
                values.setdefault(attributes["name"], []).append(attributes.get("value", "on" * is_choice))

    def handle_data(self, data):
        if self.text_tag == "textarea":
            self.form.values[self.name] = [data.removeprefix("\n")]
        elif self.text_tag == "button":
            self.form.buttons.append(data)

    def handle_endtag(self, tag):
        self.text_tag = None
        if tag == "form":
            self.form = None


def create_client(user=None):
    """Return a client that enforces CSRF checks, signed in as `user` if given."""
    client = Client(enforce_csrf_checks=True)
    if user:
        client.force_login(user)
    return client


def find_form(response, button):
    """Return the first form of the page `response` that has a button labelled `button`."""
    parser = FormParser(response.client, response.request["PATH_INFO"])
    parser.feed(response.text)
    return next(form for form in parser.forms if button in form.buttons)


def open_form(user, study, path, button):
    return find_form(create_client(user).get(f"/studies/{study.id}/{path}"), button)
