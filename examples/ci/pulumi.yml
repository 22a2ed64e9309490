# Previews on pull requests, and deploys on merge. Copy it to .github/workflows; docs/ci.md lists what it needs.
name: Pulumi

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

# A run that is moving pods is never cancelled by a later merge.
concurrency:
  group: pulumi-${{ github.ref }}
  cancel-in-progress: false

jobs:
  pulumi:
    # A fork's pull request gets no OIDC token.
    if: github.event_name == 'push' || github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-24.04
    # Each environment has its own role, so that a pull request can only read.
    environment: ${{ github.event_name == 'push' && 'production' || 'preview' }}
    permissions:
      contents: read
      id-token: write
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: npm ci
      # Without a command, this installs the CLI.
      - uses: pulumi/actions@v6

      - name: Install the plugin, at the SDK's version
        env:
          RELEASES: ${{ vars.NODEGROUP_REPOSITORY_URL }}/releases/download
        run: |
          version=$(node -p 'require("pulumi-nodegroup/package.json").version')
          archive=pulumi-resource-nodegroup-v$version-linux-amd64.tar.gz
          cd "$RUNNER_TEMP"
          curl --fail --silent --show-error --location --remote-name-all "$RELEASES/v$version/$archive" "$RELEASES/v$version/SHA256SUMS"
          sha256sum --check --ignore-missing SHA256SUMS
          pulumi plugin install resource nodegroup "$version" --file "$archive"

      - if: vars.AWS_ROLE_ARN != ''
        uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.AWS_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
          # These keys cannot be renewed, so they must outlast a roll. The role has to allow a session this long.
          role-duration-seconds: 10800
      - if: vars.GOOGLE_WORKLOAD_IDENTITY_PROVIDER != ''
        uses: google-github-actions/auth@v3
        with:
          workload_identity_provider: ${{ vars.GOOGLE_WORKLOAD_IDENTITY_PROVIDER }}
          service_account: ${{ vars.GOOGLE_SERVICE_ACCOUNT }}

      - uses: pulumi/actions@v6
        with:
          command: ${{ github.event_name == 'push' && 'up' || 'preview' }}
          stack-name: ${{ vars.PULUMI_STACK }}
          cloud-url: ${{ vars.PULUMI_BACKEND_URL }}
          refresh: true
          diff: true
          comment-on-summary: true
        env:
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
          # Azure needs no step of its own: the provider asks GitHub for a new OIDC token whenever it needs one.
          ARM_USE_OIDC: ${{ vars.ARM_CLIENT_ID != '' }}
          ARM_CLIENT_ID: ${{ vars.ARM_CLIENT_ID }}
          ARM_TENANT_ID: ${{ vars.ARM_TENANT_ID }}
