from heedmap.cli import main

main()
