#!/usr/bin/env bash
echo "$*" >>/srv/hooks
