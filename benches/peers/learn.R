# Rscript learn.R FILE: pool a table of `mean,sd` with metafor, and print what learn.py prints.
suppressMessages(library(metafor))
table <- read.csv(commandArgs(trailingOnly = TRUE)[1])
fixed <- rma(mean, sei = sd, data = table, method = "FE")
random <- rma(mean, sei = sd, data = table, method = "REML", control = list(threshold = 1e-10))
spread <- sqrt(mean((table$mean - mean(table$mean))^2 + table$sd^2))
answers <- c(coef(fixed), fixed$QE, mean(table$mean), spread, random$tau2)
writeLines(c(paste("metafor", packageVersion("metafor")), sprintf("%.17g", answers)))
