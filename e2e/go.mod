module github.com/hookline/hookline/e2e

go 1.26.0

require github.com/hookline/hookline v0.0.0

replace github.com/hookline/hookline => ../
