# Releases the commit of a tag such as v0.3.0. CONTRIBUTING.md has the steps.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

concurrency:
  group: release
  cancel-in-progress: false

jobs:
  notes:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: node scripts/release-notes.js "$GITHUB_REF_NAME"

  test:
    needs: notes
    uses: ./.github/workflows/ci.yml

  publish:
    needs: test
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      - name: Publish the runner's image
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}"
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          docker build --file examples/runner/Dockerfile --tag "$image" .
          docker push "$image"
      - name: Publish the package's tarball
        run: |
          node scripts/release-notes.js "$GITHUB_REF_NAME" > "$RUNNER_TEMP/notes.md"
          npm pack --pack-destination "$RUNNER_TEMP"
          gh release create "$GITHUB_REF_NAME" "$RUNNER_TEMP"/chartsync-*.tgz --verify-tag --notes-file "$RUNNER_TEMP/notes.md"
      # Last, since users' workflows follow this tag at once. A fix to an older version must not move it back.
      - name: Move the tag of the major version
        run: |
          major="${GITHUB_REF_NAME%%.*}"
          newest="$(git tag --list "$major.*" --sort=-version:refname | head -n 1)"
          if [ "$newest" = "$GITHUB_REF_NAME" ]; then git push --force origin "HEAD:refs/tags/$major"; fi
