import { z } from 'zod'
import { ModelRow } from './model-row'
import { ListRow, NumberRow, SelectRow, SwitchRow, TextRow } from './setting-rows'

export function choiceLabel(choice: string): string {
  return choice === 'xhigh' ? 'Extra high' : choice.charAt(0).toUpperCase() + choice.slice(1)
}

function innermost(schema: z.core.$ZodType): z.core.$ZodType {
  return schema instanceof z.ZodDefault || schema instanceof z.ZodNullable ? innermost(schema.unwrap()) : schema
}

/** The row for one setting, with its words, its control and its checks all taken from the schema. */
export function SchemaRow({ path, schema, value }: { path: string[]; schema: z.ZodType; value: unknown }) {
  const key = path.at(-1) ?? ''
  const { title = key, description } = schema.meta() ?? {}
  const row = { path, title, description }
  const type = innermost(schema)

  if (typeof value === 'boolean') return <SwitchRow {...row} value={value} />
  if (Array.isArray(value)) return <ListRow {...row} value={value} placeholder={key === 'models' ? 'Any' : 'None'} />
  if (typeof value === 'number') {
    const whole = !schema.safeParse(1.5).success
    const wanted = `Enter a ${whole ? 'whole ' : ''}number${schema.safeParse(0).success ? ', 0 or more' : ' above 0'}.`
    const problemWith = (typed: number) => {
      const issue = schema.safeParse(typed).error?.issues[0]
      return issue && (issue.code === 'too_big' ? `The most is ${issue.maximum.toLocaleString('en-US')}.` : wanted)
    }
    const unit = key.endsWith('Usd') ? '$' : undefined
    return <NumberRow {...row} value={value} whole={whole} unit={unit} problemWith={problemWith} />
  }

  const chosen = typeof value === 'string' ? value : null
  if (key === 'model') return <ModelRow {...row} value={chosen} none="Same as the caller" />
  if (!(type instanceof z.ZodEnum)) return <TextRow {...row} value={chosen} />
  return (
    <SelectRow {...row} value={chosen}>
      {schema.safeParse(null).success && <option value="">Same as the caller</option>}
      {type.options.map(String).map((choice) => (
        <option key={choice} value={choice}>
          {choiceLabel(choice)}
        </option>
      ))}
    </SelectRow>
  )
}
