# Pushing the tag v1.2.3 publishes the image, and moves v1 to a commit whose action.yml names that image by digest.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions: {}

concurrency:
  group: release

jobs:
  release:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write # to move the major tag
      packages: write # to publish the image
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false

      - name: Check that the tag is the version
        run: grep -Fx "VERSION = \"${GITHUB_REF_NAME#v}\"" gate/core/version.py

      - run: make test

      - name: Build the image, and see it pass the starter files
        run: |
          docker build --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" --tag gate .
          docker run --rm --workdir /tmp --entrypoint /bin/sh gate \
            -c '/opt/venv/bin/policyeval init && /opt/venv/bin/policyeval check'

      - name: Publish the image
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}"
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          docker tag gate "$image"
          docker push "$image"
          docker logout ghcr.io
          # A new package is private, and users' runners pull without logging in.
          docker pull "$image"
          docker inspect --format '{{index .RepoDigests 0}}' "$image" > "$RUNNER_TEMP/image"
        env:
          GH_TOKEN: ${{ github.token }}

      - name: Point the major tag at the image
        run: |
          image=$(cat "$RUNNER_TEMP/image")
          sed -i "s|^  image: Dockerfile$|  image: docker://$image|" action.yml
          grep -E '^  image: docker://ghcr\.io/.+@sha256:[0-9a-f]{64}$' action.yml
          git -c user.name='github-actions[bot]' -c user.email='github-actions[bot]@users.noreply.github.com' \
            commit --message "Run $GITHUB_REF_NAME from its published image" action.yml
          gh auth setup-git
          # The second tag keeps the commit, for those who pin it, once the first has moved on.
          git push origin "+HEAD:refs/tags/${GITHUB_REF_NAME%%.*}" "HEAD:refs/tags/$GITHUB_REF_NAME-image"
        env:
          GH_TOKEN: ${{ github.token }}
