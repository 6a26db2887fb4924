#!/bin/sh
# Stands between Terragrunt and the engine.
#
# To read a dependency's outputs, every Terragrunt command runs `init -get=false` in a throwaway folder, which would
# download each provider in the dependency's state. `output` needs none, and Terragrunt ignores that init's failure.
PATH=$PW_PATH
if [ "$1 $2" = "init -get=false" ]; then
  rm -f .terraform.lock.hcl
  unset TF_PLUGIN_CACHE_DIR
  set -- "$@" "-plugin-dir=${0%/*}/empty"
fi
exec "${PW_ENGINE:-${0##*/}}" "$@"
