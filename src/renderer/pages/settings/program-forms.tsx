// The forms for programs that Offshoot starts or calls: MCP servers and external agents.
import type { Settings } from '../../../protocol/settings'
import { readAddress } from '../../features/setup/address'
import { Labelled } from '../../ui/rows'
import { DescriptionField, type EntryForm, type Fields, PairsField } from './entry-dialog'
import { readCommandLine, readPairs, writeCommandLine, writePairs } from './entry-text'

type Form = ReturnType<typeof formOf>

function formOf(entry: Partial<Settings['mcp'][string] & Settings['acp'][string]> = {}) {
  const { url = '', description = '' } = entry
  const [env, headers] = [writePairs(entry.env, '='), writePairs(entry.headers, ': ')]
  return { kind: url ? 'url' : 'command', line: writeCommandLine(entry), env, url, headers, description }
}

function entryOf(form: Form) {
  // Servers also take variables as other programs write them.
  const address = () => (form.url.includes('${') ? form.url.trim() : readAddress(form.url))
  const fields =
    form.kind === 'url'
      ? { url: address(), headers: readPairs(form.headers, ': ') }
      : { ...readCommandLine(form.line), env: readPairs(form.env, '='), description: form.description.trim() }
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => Object.keys(value).length > 0))
}

function CommandFields({ bind, example }: Pick<Fields<Form>, 'bind'> & { example: string }) {
  return (
    <>
      <Labelled label="Command" hint="With its arguments. Put quotes around any that have spaces.">
        <input className="field font-mono text-sm" placeholder={example} {...bind('line')} />
      </Labelled>
      <PairsField label="Environment variables" placeholder="TOKEN={env:TOKEN}" {...bind('env')} />
    </>
  )
}

export const MCP_SERVER: EntryForm<Form> = {
  block: 'mcp',
  noun: 'an MCP server',
  exampleName: 'docs',
  kinds: [
    { value: 'command', label: 'Local command' },
    { value: 'url', label: 'Remote address' },
  ],
  formOf: ({ mcp }, name = '') => formOf(mcp[name]),
  entryOf,
  Fields: ({ form, bind }) =>
    form.kind === 'url' ? (
      <>
        <Labelled label="Address">
          <input className="field" placeholder="https://example.com/mcp" {...bind('url')} />
        </Labelled>
        <PairsField label="Headers" placeholder="Authorization: Bearer {env:TOKEN}" {...bind('headers')} />
      </>
    ) : (
      <CommandFields bind={bind} example="npx -y some-mcp-server" />
    ),
}

export const EXTERNAL_AGENT: EntryForm<Form> = {
  block: 'acp',
  noun: 'an external agent',
  exampleName: 'gemini',
  formOf: ({ acp }, name = '') => formOf(acp[name]),
  entryOf,
  Fields: ({ bind }) => (
    <>
      <CommandFields bind={bind} example="gemini --acp" />
      <DescriptionField {...bind('description')} />
    </>
  ),
}
