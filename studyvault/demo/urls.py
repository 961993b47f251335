from django.urls import path

from studyvault.demo import views

urlpatterns = [
    path("", views.switch_user, name="demo"),
    path("<study_id>/sample.csv", views.download_sample, name="demo_sample"),
    path("<study_id>/others-lock/", views.lock_other_teams, name="demo_others_lock"),
]
