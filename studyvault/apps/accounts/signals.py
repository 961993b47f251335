"""Signals that an action sends inside its transaction. A receiver's `Refusal` rolls it back."""

from django.dispatch import Signal

# Sent with `invitation` before its row is locked, for receivers that must acquire their own row locks first.
invitation_accepting = Signal()
# Sent with `invitation` and `user`. It is not sent for an administrator's invitation.
invitation_accepted = Signal()
# Sent with `user` and `new_name`, before the user's row changes.
user_renaming = Signal()
