#!/usr/bin/env bash
exec bash init.sh
