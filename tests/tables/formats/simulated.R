# Writes the simulated files in this directory. Needs the haven package.
library(haven)
frame <- data.frame(
  id = c(12345678901, 12345678902, 12345678903, 12345678904),
  site = c("Zürich", "Lyon", NA, "Lyon"),
  drawn = as.Date(c("2020-05-04", "2020-05-13", NA, "2021-01-02")),
  x = c(0.1, 2.5, NA, 1e-7)
)
labels <- c(Cancer = 1, Control = 2)
spss <- frame
spss$group <- labelled_spss(c(1, 2, 2, 1), labels)
spss$age <- labelled_spss(c(61, -999, 998, 70), c(Refused = -999), na_values = -999, na_range = c(990, 999))
write_sav(spss, "simulated.sav")
saveRDS(spss, "simulated.rds")
stata <- frame
stata$group <- labelled(c(1, 2, 2, 1), labels)
stata$age <- labelled(c(61, tagged_na("a"), tagged_na("b"), 70), c(Refused = tagged_na("a")))
write_dta(stata, "simulated.dta")
write_xpt(frame, "simulated.xpt", name = "frame")

clinical <- data.frame(
  group = factor(c("1", "0", NA)), n = 1:3, flag = c(TRUE, NA, FALSE),
  run = as.POSIXct("2020-05-04 23:30:00", tz = "America/New_York"),
  site = iconv("Zürich", "UTF-8", "latin1"), row.names = c("A", "B", "C")
)
expression <- matrix(1:6 / 2, 3, dimnames = list(c("p1", "p2", "p3"), c("A", "B")))
repeated <- data.frame(x = 1:2, x = 3:4, check.names = FALSE)
threshold <- 0.5
save(clinical, expression, repeated, threshold, file = "simulated.RData")
