# For building and testing against conda-forge's GNU Radio, which radioconda also uses.
name: gr-bss
channels:
  - conda-forge
dependencies:
  # building
  - c-compiler
  - cxx-compiler
  - cmake
  - gmp
  - libboost-devel
  - ninja
  - openblas # for lapacke.h
  - pkg-config
  - pybind11
  # running
  - gnuradio-core 3.10.*
  - gnuradio-grc
  - gnuradio-qtgui
  - gnuradio-soapy
  - h5py
  - matplotlib-base
  - qwt 6.3.* *_0 # the build for Qt 5, which gnuradio-qtgui uses; later ones are for Qt 6
  - scipy
  - soapysdr
  - tqdm
  # testing
  - armadillo
  - distributed
  - gnuradio-iio
  - gnuradio-uhd
  - gnuradio-zeromq
  - hypothesis
  - pytest
  - pytest-xdist
  - scikit-learn
