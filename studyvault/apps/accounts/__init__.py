"""Users, invitations, sign-in and second factors, built on django-allauth. See docs/accounts.md."""
