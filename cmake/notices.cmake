# Installs the notices that others' licences ask for, to `destination`. NOTICES.md says what each is for.
function(tilecast_install_notices destination)
  install(FILES ${PROJECT_SOURCE_DIR}/NOTICES.md DESTINATION ${destination})
  set(packages libboost${Boost_VERSION_MAJOR}.${Boost_VERSION_MINOR}-dev libcli11-dev libexif-dev libfmt-dev libhwy-dev
               libonnx-dev libprotobuf-dev libssl-dev libstb-dev libsystemc-dev libyaml-cpp-dev nlohmann-json3-dev)
  # Only Debian has these files. A build from source elsewhere is not passed on, and goes without.
  foreach(package ${packages})
    install(FILES /usr/share/doc/${package}/copyright /usr/share/doc/${package}/NOTICE
            DESTINATION ${destination}/${package} OPTIONAL)
  endforeach()
  foreach(licence Apache-2.0 Artistic CC0-1.0 GPL-1 GPL-2 GPL-3 LGPL-2 LGPL-2.1)
    install(FILES /usr/share/common-licenses/${licence} DESTINATION ${destination}/common-licenses OPTIONAL)
  endforeach()
endfunction()
