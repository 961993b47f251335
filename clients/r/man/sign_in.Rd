\name{sign_in}
\alias{sign_in}
\alias{connect_study}
\alias{sign_out}
\title{Connect to a study}
\description{
\code{sign_in} exchanges your password for a token. \code{connect_study} uses a token that you already have.
\code{sign_out} forgets the token, and revokes it if \code{sign_in} created it.
}
\usage{
sign_in(url = Sys.getenv("STUDYVAULT_URL"), email, study = NULL,
        password = read_secret("Password: "), code = NULL, days = 1)
connect_study(url = Sys.getenv("STUDYVAULT_URL"), token = Sys.getenv("STUDYVAULT_TOKEN"))
sign_out(study)
}
\arguments{
\item{url}{The site's address. Plain HTTP is refused, except to a loopback host.}
\item{email}{Your account's e-mail address.}
\item{study}{For \code{sign_in}, the study's name or ID, if you are in several. For \code{sign_out}, a connection.}
\item{password}{By default, it is read from a hidden prompt, or from standard input if that is not a terminal.}
\item{code}{The second factor. By default, it is requested if your account has one.}
\item{days}{The token's lifetime, from 1 to 365.}
\item{token}{An API token for one study.}
}
\value{A connection, which is valid in this R session only. Saving it does not save the token.}
\section{Errors}{
Errors have the class \code{studyvault_error} and a stable \code{code}. Where a file or a field is invalid,
\code{problems} is a data frame with \code{row}, \code{column} and \code{message}.
}
\examples{
\dontrun{
study <- sign_in("https://studies.example.org", "ada@example.org")
}
}
