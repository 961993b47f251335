# MALDIquant's usual pipeline. Reads "FILE POINTS SMOOTHING HALF_WINDOW ITERATIONS SNR NOISE TRANSFORM ALIGN" a
# line, and prints the seconds and either each spectrum's peak masses or, when aligning, the feature matrix.
suppressMessages(library(MALDIquant))
input <- file("stdin", "r")
while (length(line <- readLines(input, 1))) {
  task <- scan(text = line, what = "", quiet = TRUE)
  size <- as.numeric(task[2:6])
  columns <- matrix(readBin(task[1], "double", file.size(task[1]) / 8), nrow = size[1])
  spectra <- lapply(2:ncol(columns), function(i) createMassSpectrum(columns[, 1], columns[, i]))
  detect <- function(x) detectPeaks(x, method = task[7], halfWindowSize = size[3], SNR = size[5])
  seconds <- system.time(suppressWarnings({
    if (task[8] == "sqrt") spectra <- transformIntensity(spectra, method = "sqrt")
    spectra <- smoothIntensity(spectra, method = "SavitzkyGolay", halfWindowSize = size[2])
    spectra <- removeBaseline(spectra, method = "SNIP", iterations = size[4])
    spectra <- calibrateIntensity(spectra, method = "TIC")
    answer <- if (task[9] == "align") {
      spectra <- alignSpectra(spectra, halfWindowSize = size[3], SNR = size[5], tolerance = 0.002)
      peaks <- filterPeaks(binPeaks(detect(spectra), tolerance = 0.002), minFrequency = 0.25)
      unclass(intensityMatrix(peaks, spectra))[, ]
    } else {
      lapply(detect(spectra), function(peaks) I(mass(peaks)))
    }
  }))[["elapsed"]]
  cat(jsonlite::toJSON(list(seconds, answer), auto_unbox = TRUE, digits = NA), "\n")
  flush(stdout())
}
