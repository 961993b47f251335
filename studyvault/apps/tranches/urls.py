from django.urls import path

from studyvault.apps.tranches import views

study_patterns = [
    path("tranches/", views.show_tranches, name="tranches"),
    path("tranches/figures/", views.show_look_figures, name="look_figures"),
    path("tranches/look/", views.propose_look, name="propose_look"),
]
