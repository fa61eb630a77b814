from spamfilterd.entry import main

main()
