from django.urls import path

from studyvault.apps.timeline import views

study_patterns = [path("timeline/", views.show_timeline, name="timeline")]
