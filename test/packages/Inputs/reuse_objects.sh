# reuse_objects.sh CLONE CLONE_BUILD CHECKOUT COMPILER ARGUMENT...
#
# Runs ccache with the clone's paths replaced by the checkout's, whose files are
# the same. ccache's own base_dir cannot do this: a precompiled header holds
# absolute paths, and FetchContent lays its folders out another way. Ninja names
# outputs by relative paths, so those still go to the clone.
clone=$1 clone_build=$2 checkout=$3
shift 3
arguments=("${@/"$clone_build"/"$checkout/build"}")
exec ccache "${arguments[@]/"$clone"/"$checkout"}"
