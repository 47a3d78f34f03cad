# An update of a bundled package needs "npm run bundle" on its branch, or CI fails.
version: 2
updates:
  - package-ecosystem: npm
    directory: /
    schedule:
      interval: monthly
    groups:
      compatible:
        update-types: [minor, patch]
    ignore:
      # Their next major versions need Node 22, and the command line supports Node 20.
      - { dependency-name: "@kubernetes/client-node", update-types: ["version-update:semver-major"] }
      - { dependency-name: "@types/node", update-types: ["version-update:semver-major"] }
      - { dependency-name: commander, update-types: ["version-update:semver-major"] }
      - { dependency-name: fast-check, update-types: ["version-update:semver-major"] }
      - { dependency-name: tar, update-types: ["version-update:semver-major"] }
      - { dependency-name: undici, update-types: ["version-update:semver-major"] }
      - { dependency-name: vitest, update-types: ["version-update:semver-major"] }
  - package-ecosystem: github-actions
    directory: /
    schedule:
      interval: monthly
  - package-ecosystem: docker
    directory: /examples/runner
    schedule:
      interval: monthly
