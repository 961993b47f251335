\name{read_release}
\alias{get_status}
\alias{list_tasks}
\alias{list_releases}
\alias{read_release}
\alias{read_template}
\alias{list_measurements}
\alias{read_measurements}
\title{Read a study's status, releases and measurements}
\description{
\code{get_status} gives the stage, your role and the deadline, and \code{list_tasks} what is due from you.
\code{read_release} reads your team's codes and released columns, \code{read_template} the codes to predict,
and \code{read_measurements} a set of measurements. The site records the first read of each file.
}
\usage{
get_status(study)
list_tasks(study)
list_releases(study)
read_release(study, step = NULL, file = NULL)
read_template(study)
list_measurements(study)
read_measurements(study, id = NULL)
}
\arguments{
\item{study}{A connection, from \code{\link{sign_in}} or \code{\link{connect_study}}.}
\item{step}{The step whose latest release is read. The default is the latest step.}
\item{file}{Instead of \code{step}, a \code{file} from \code{list_releases}.}
\item{id}{An \code{id} from \code{list_measurements}. It is optional if there is one set.}
}
\value{
A data frame, with the site's column names. A blank cell is \code{NA}. A column is numeric if all its other cells
are numbers, so one with \code{"<0.5"} or \code{"007"} is character.
}
