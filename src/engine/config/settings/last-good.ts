import { createHash } from 'node:crypto'
import { mkdirSync, readFileSync, rmSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { visit } from 'jsonc-parser'
import { saveFile } from '../../../system/atomic-write'
import { isWithheld, WITHHELD } from '../secrets/secrets'
import { type ConfigFile, parseConfig } from './config-parse'

/**
 * A copy of a config file as it was when last valid, so that its rules outlive a restart while it is broken. Secrets are
 * not copied: a digest stands for each, by which it is found again in the broken file.
 */
export class LastGood {
  private readonly path: string

  constructor(home: string, configFile: string) {
    this.path = join(home, 'last-good', `${digest(configFile)}.json`)
  }

  /** No config forgets the copy. */
  save(config: ConfigFile | undefined): void {
    const text = config ? JSON.stringify(withoutSecrets(config)) : ''
    if (text === this.read()) return
    try {
      // An outdated copy must not stay behind if the new one cannot be written.
      rmSync(this.path, { force: true })
      if (!text) return
      mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 })
      saveFile(this.path, text, { mode: 0o600, flush: false })
    } catch {
      // Valid settings still apply. With no copy, a broken file stops work instead.
    }
  }

  /** A server or external agent whose secrets are gone is left out. A provider stays, and counts as having no key. */
  restore(brokenText: string): ConfigFile | undefined {
    try {
      const secrets = new Map<string, string>()
      visit(brokenText, { onLiteralValue: (value) => void secrets.set(standIn(String(value)), String(value)) })
      const saved: ConfigFile['given'] = JSON.parse(this.read(), (_, value) => secrets.get(value) ?? value)
      const whole = (entries: object = {}) =>
        Object.fromEntries(Object.entries(entries).filter(([, entry]) => !isWithheld(JSON.stringify(entry))))
      return parseConfig(
        JSON.stringify({
          ...saved,
          mcp: whole(saved.mcp),
          acp: whole(saved.acp),
          hooks: whole(saved.hooks),
          pluginOptions: whole(saved.pluginOptions),
        }),
      ).config
    } catch {
      return undefined
    }
  }

  private read(): string {
    try {
      return readFileSync(this.path, 'utf8')
    } catch {
      return ''
    }
  }
}

/** Any text of a server or external agent may hold a token: an argument, a variable, a header or the address. */
function withoutSecrets({ given }: ConfigFile): unknown {
  const withhold = (value: unknown) =>
    JSON.parse(JSON.stringify(value ?? {}), (_, inner) => (typeof inner === 'string' ? standIn(inner) : inner))
  const providers = Object.entries(given.providers ?? {}).map(([id, provider]) => [
    id,
    { ...provider, apiKey: provider.apiKey && withhold(provider.apiKey) },
  ])
  return {
    ...given,
    providers: Object.fromEntries(providers),
    mcp: withhold(given.mcp),
    acp: withhold(given.acp),
    hooks: withhold(given.hooks),
    pluginOptions: withhold(given.pluginOptions),
  }
}

function standIn(text: string): string {
  return /^\{env:\w+\}$/.test(text) ? text : `${WITHHELD}${digest(text)}}`
}

function digest(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 32)
}
