module fissile-binary

go 1.24
