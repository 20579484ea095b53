import { formatModel } from '../../../protocol/format'
import { TOUR } from '../../../protocol/models'
import { useQuery, whenSetupChanges } from '../../client/use-query'
import { SelectRow, type SettingProps } from './setting-rows'

/** Picks one of the models that can be used now. `none` names what applies when none is picked. */
export function ModelRow({ none, ...row }: SettingProps<string | null> & { none: string }) {
  const { data } = useQuery('models', {}, whenSetupChanges)
  const models = data?.models.filter(({ ref }) => ref !== TOUR) ?? []
  const nameOf = (provider: string) => data?.providers.find(({ id }) => id === provider)?.name ?? provider
  // The file may hold a fragment, a thinking level or a model that the catalogue lacks.
  const asWritten = !models.some(({ ref }) => ref === row.value) && row.value
  return (
    <SelectRow {...row}>
      <option value="">{none}</option>
      {asWritten && <option value={asWritten}>{formatModel(asWritten)}</option>}
      {[...Map.groupBy(models, ({ provider }) => provider)].map(([provider, offered]) => (
        <optgroup key={provider} label={nameOf(provider)}>
          {offered.map(({ ref, name }) => (
            <option key={ref} value={ref}>
              {name}
            </option>
          ))}
        </optgroup>
      ))}
    </SelectRow>
  )
}
