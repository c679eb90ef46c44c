#!/bin/sh
claude --print --allowed-tools=Bash --append-system-prompt "Be brief." "How is the weather in Lyon?"
