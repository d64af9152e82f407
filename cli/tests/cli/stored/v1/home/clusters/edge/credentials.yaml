version: 1
content:
  templateSeed: 643bdc852ec6bee277ebfb83a25fdf7e853f3da5faf66644a1d099364dcdef5f
  secrets:
    ssh-1: ab$cd
  issued: 1
