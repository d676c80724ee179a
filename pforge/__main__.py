from pforge.cli import main

main()
