# conda env create -f environment.yml && conda activate prompt-cache-lab && costmodel lab
name: prompt-cache-lab
channels: [conda-forge, nodefaults]
dependencies:
  - python>=3.11
  - anywidget>=0.9.21
  - chardet>=7.4.3
  - click>=8.1
  - filelock>=3.13
  - ipywidgets>=8.1
  - jinja2>=3.1
  - jupyterlab>=4.4
  - msgspec>=0.19
  - numpy>=2.0
  - pandas>=3.0
  - plotly>=6.0
  - pyarrow>=17
  - python-calamine>=0.6
  - python-tzdata
  - pyyaml>=6.0
  - scipy>=1.13
  - mistune>=3
  - xlsxwriter>=3.2
  # For the tests
  - dask>=2025.1
  - hypothesis>=6.100
  - jsonschema>=4
  - nbval>=0.11
  - openpyxl>=3.1
  - pytest>=8
  - pip
  - pip: ["-e ."]
