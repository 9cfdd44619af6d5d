from hopmark.cli import main

main()
