#!/bin/sh
# tools/setup puts this folder first on dpkg's path, so that a package's scripts neither start nor
# enable a service. The tests start the servers that they need.
