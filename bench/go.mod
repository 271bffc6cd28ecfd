module github.com/hookline/hookline/bench

go 1.26.0

require github.com/hookline/hookline v0.0.0

replace github.com/hookline/hookline => ../
