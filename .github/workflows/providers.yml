name: Providers

# It spends money, so only a maintainer starts it. A provider without a secret is skipped.
on:
  workflow_dispatch:
    inputs:
      budget:
        description: Dollars that each row of test/providers/table.ts may spend
        default: "0.25"

permissions:
  contents: read

concurrency: providers

jobs:
  providers:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/setup
      # In a step of its own, so that no install script sees a key.
      - run: npm run setup
      - run: npm run test:providers
        env:
          PROVIDERS_BUDGET_USD: ${{ inputs.budget }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
          OPENROUTER_API_KEY: ${{ secrets.OPENROUTER_API_KEY }}
