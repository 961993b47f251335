"""The study workflow. Each line imports only from the lines below it.

feature, registry       how this app and the feature apps register their jobs, file kinds, changes and hooks
tasks                   job handlers and periodic tasks
actions                 writes; `actions.changes` has those that take two signatures
presenters              text and sections for pages, the API and the report
selectors               reads, with who may see what
stages                  the transition table
gate                    the only module that opens sealed files
entitlement             the table of who may open each kind of sealed file
audit, permissions      the study's row lock, ledger entries, and the role and stage checks
models
"""
