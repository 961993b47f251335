\name{package_model}
\alias{package_model}
\title{Turn a fitted model into a model package}
\description{
Writes a ZIP file that a site can run. The package is first run on \code{data} in a new R process, and must give
the model's scores to within 1e-9.
}
\usage{
package_model(fit, data, markers = NULL, case = NULL, lambda = NULL,
              packages = character(), path = tempfile("model", fileext = ".zip"))
}
\arguments{
\item{fit}{A \code{glm}, \code{glmnet}, \code{cv.glmnet} or \code{ranger} model, or a function that takes a data frame
of markers and returns a number or \code{NA} for each row.}
\item{data}{The training data, as a data frame or a matrix with column names. It is not stored in the package.
Each marker must be numeric, logical, or a factor whose levels are numbers.}
\item{markers}{For a function, the names of the columns that it reads.}
\item{case}{The class whose probability is the score. It is required unless the classes are 0 and 1,
or \code{FALSE} and \code{TRUE}, or include \code{"case"}.}
\item{lambda}{For \code{glmnet}, the penalty. For \code{cv.glmnet} the default is \code{"lambda.1se"}.}
\item{packages}{R packages to attach before scoring, in addition to those that are detected.}
\item{path}{The ZIP file to write, which must not exist.}
}
\details{
A \code{glm} is stored without its training rows. A function is stored with the objects that it refers to by name,
and a message lists them. Other kinds of model are stored whole, with any training data that they hold.
}
\value{A list of class \code{studyvault_package}, with \code{path}, \code{markers} and \code{packages}.}
\examples{
fit <- glm(case ~ spontaneous + factor(induced), binomial, infert)
package_model(fit, infert)
}
