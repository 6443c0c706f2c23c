# rattler-build build --recipe tools/conda
schema_version: 1

package:
  name: gnuradio-bss
  version: 0.2.0

source:
  path: ../..

build:
  number: 0
  skip: not linux
  script:
    - cmake -B build-package -G Ninja $CMAKE_ARGS -DCMAKE_INSTALL_PREFIX=$PREFIX
      -DCMAKE_INSTALL_LIBDIR=lib -DPYTHON_EXECUTABLE=$PYTHON -DGR_PYTHON_DIR=$SP_DIR
      -DCMAKE_PREFIX_PATH=$PREFIX -DCMAKE_FIND_ROOT_PATH_MODE_PACKAGE=ONLY
    - cmake --build build-package -j $CPU_COUNT
    - cmake --install build-package

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - cmake
    - ninja
    - pkg-config
  host:
    - fftw
    - fmt # the blocks link it and spdlog, through GNU Radio's logger
    - gmp
    - gnuradio-core 3.10.*
    - gnuradio-grc
    - libboost-headers
    - numpy
    - openblas
    - pybind11
    - pybind11-abi
    - python
    - spdlog
    - volk
  run:
    - gnuradio-grc
    - gnuradio-qtgui
    - gnuradio-soapy
    - h5py
    - libopenblas
    - matplotlib-base
    - numpy
    - python
    - qwt 6.3.* *_0 # the build for Qt 5, which gnuradio-qtgui uses; later ones are for Qt 6
    - scipy
    - soapysdr
    - tqdm

tests:
  - script:
      - gr_bss doctor
      - gr_bss demo
      - grcc $PREFIX/share/gnuradio/examples/bss/three_signals.grc

about:
  summary: Blind separation of overlapped radio signals, for GNU Radio
  license: GPL-3.0-or-later
  license_file: LICENSE
