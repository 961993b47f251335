\name{read_results}
\alias{list_results}
\alias{read_results}
\alias{read_result_tables}
\alias{read_result_data}
\alias{read_summary}
\alias{accept_exposure}
\title{Read results}
\description{
Reads the results that are open to you. An investigator gets the blind-safe summary once results are released,
and the rest after \code{\link{unblind_self}}. A blind statistician must first call \code{accept_exposure},
which is recorded and cannot be undone.
}
\usage{
list_results(study)
read_results(study, result)
read_result_tables(study, result)
read_result_data(study, result)
read_summary(study)
accept_exposure(study)
}
\arguments{
\item{study}{A connection, from \code{\link{sign_in}} or \code{\link{connect_study}}.}
\item{result}{A step's number, for its main result, or an \code{id} from \code{list_results}.}
}
\value{
\code{list_results} returns a data frame with a row for each scoring run.

\code{read_results} returns a data frame with a row for each model, analysis and measure. It has the unrounded
\code{estimate}, its interval \code{low} to \code{high}, and the \code{reason} if the estimate is \code{NA}.

\code{read_result_data} returns a data frame with a row for each scored specimen.

\code{read_result_tables} returns the tables of the result's page, with verdicts and comparisons, as a named list
of character data frames. \code{read_summary} prints the summary, and returns its tables invisibly in that form.
}
