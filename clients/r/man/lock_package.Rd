\name{lock_package}
\alias{register_model}
\alias{check_predictions}
\alias{check_package}
\alias{lock_draft}
\alias{lock_package}
\alias{list_locks}
\alias{save_receipt}
\alias{unblind_self}
\title{Check, lock and sign}
\description{
\code{check_predictions} and \code{check_package} upload a draft and wait for its check, which opens no outcome and
can be repeated. \code{lock_draft} prints the statement, signs it and saves the receipt. There is no unlock.
\code{lock_package} is \code{check_package} followed by \code{lock_draft}.

\code{register_model} signs a Step 1 model, and \code{unblind_self} your choice to see every outcome at Step 3.
}
\usage{
register_model(study, name, description, ...,
               password = read_secret("Password, to sign: "), code = NULL)
check_predictions(study, predictions, name = NULL, description = NULL, ...,
                  attachments = character())
check_package(study, package, data, name = NULL, description = NULL, ...)
lock_draft(study, draft, receipt = ".", outside_knowledge = "",
           password = read_secret("Password, to sign: "), code = NULL)
lock_package(study, package, data, name = NULL, description = NULL, ...,
             receipt = ".", outside_knowledge = "",
             password = read_secret("Password, to sign: "), code = NULL)
list_locks(study)
save_receipt(study, lock, receipt = ".")
unblind_self(study, password = read_secret("Password, to sign: "), code = NULL)
}
\arguments{
\item{study}{A connection, from \code{\link{sign_in}} or \code{\link{connect_study}}.}
\item{name, description}{The model's. In Step 1, omit them to use the registered model.}
\item{\dots}{Further fields of the model, such as \code{cutoff}, \code{direction}, \code{markers} or \code{scores_are_risks}.}
\item{predictions}{A data frame or a file, with \code{code}, and \code{score} or \code{call}. A failed assay has a
reason in \code{failed}.}
\item{attachments}{Paths of files to keep with the lock.}
\item{package}{The value of \code{\link{package_model}}, or the path of a package's ZIP file.}
\item{data}{A data frame or a file, with \code{code} and the markers for every code to predict. In a model-to-data
study, it is trial data with the markers, such as the training rows. A \code{score} column is checked against the package.}
\item{draft}{The value of a check, or a draft's ID.}
\item{lock}{An \code{id} from \code{list_locks}.}
\item{receipt}{A directory or a file for the receipt. A different file is never overwritten.}
\item{outside_knowledge}{Outcomes that you know from outside the study. Any makes the lock exploratory.}
\item{password, code}{By default, each is requested after the statement is printed.}
}
\value{
A check returns a draft, or signals an error with the \code{problems}. \code{lock_draft}, \code{lock_package} and
\code{save_receipt} return the receipt's path invisibly. \code{register_model} and \code{unblind_self} return their
receipt invisibly, as a list. \code{list_locks} returns a data frame.
}
