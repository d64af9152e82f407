#!/usr/bin/env bash
exec bash clean.sh
