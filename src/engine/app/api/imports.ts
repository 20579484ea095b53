import type { Served } from '../../../protocol/api/endpoint'
import type { importsApi } from '../../../protocol/api/setup'
import { findInstructions } from '../../runtime/prompt'
import type { Core } from '../core'
import { storedProject } from './projects'

export function serveImports(core: Core): Served<typeof importsApi> {
  const { config, commands } = core

  async function skippedElsewhere(project: string): Promise<string[]> {
    const [instructions, prompts] = await Promise.all([
      findInstructions(core, { project, root: project, cwd: project }),
      commands.prompts(project),
    ])
    const byWarning = Map.groupBy(
      prompts.flatMap(({ name, warnings }) => warnings.map((warning) => ({ name, warning }))),
      ({ warning }) => warning,
    )
    return [
      ...instructions.skipped,
      ...[...byWarning].map(([warning, all]) => {
        const more = all.length > 5 ? ` and ${all.length - 5} more` : ''
        return `${all
          .slice(0, 5)
          .map(({ name }) => `/${name}`)
          .join(', ')}${more}: ${warning}`
      }),
      ...config.sources
        .plugins(project)
        .flatMap(({ name, warnings }) => warnings.map((warning) => `Plugin ${name}: ${warning}`)),
    ]
  }

  return {
    async imports(input) {
      const project = storedProject(input.project)
      const { rules, hooks, offers, skipped } = config.imports.view(project)
      if (project && !input.brief) skipped.push(...(await skippedElsewhere(project)))
      const short = (text: string) =>
        (project ? text.replace(`${project}/`, '') : text).replace(`${config.userHome}/`, '~/')
      // A command line or an address may carry a token.
      const safe = (text: string) => config.redact(config.redactUnapproved(text, []))
      return {
        rules: rules.map(({ file, text }) => ({ file: short(file), text })),
        hooks: hooks.map(safe),
        offers: offers.map((offer) => ({ ...offer, file: short(offer.file), text: safe(offer.text) })),
        skipped: [...new Set(skipped)].map((line) => safe(short(line))),
      }
    },
    adopt: (input) => config.imports.decide({ ...input, project: storedProject(input.project) }),
  }
}
