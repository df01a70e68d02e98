complete --command gods --no-files \
    --arguments '(gods __complete -- (commandline --current-process --cut-at-cursor | string collect) 2>/dev/null)'
