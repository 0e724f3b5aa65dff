# Publishes the lab on GitHub Pages. In your copy of the repository, save this as .github/workflows/pages.yml,
# and set Settings > Pages > Source to "GitHub Actions".
#
# Never commit your course, which holds the answer keys. Commit its student edition:
#     ensemble-lab student-edition ../my-course -o student-edition
name: Publish the lab

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: pages
  cancel-in-progress: false

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      - uses: actions/setup-node@v7
        with:
          node-version: "26"
      - run: pip install -c constraints.txt .
      # If you have no course, delete: --course student-edition
      - run: ensemble-lab site "$RUNNER_TEMP/site" --course student-edition
      - uses: actions/upload-pages-artifact@v5
        with:
          path: ${{ runner.temp }}/site

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5
