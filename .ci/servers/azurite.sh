# Azurite, Microsoft's emulator of Azure Blob Storage, on 127.0.0.1:10000, with an empty container
# "sweep".

# Later versions need Node.js 22.
fetch() { npm install --silent --no-audit --no-fund --ignore-scripts --prefix . azurite@3.35.0; }

start() {
  cat >env.sh <<E
export AZURE_STORAGE_ACCOUNT_NAME=dummy AZURE_STORAGE_ACCOUNT_KEY=$(printf dummysecret | base64)
export AZURE_STORAGE_ENDPOINT=http://127.0.0.1:10000/dummy AZURE_ALLOW_HTTP=true
E
  . ./env.sh
  AZURITE_ACCOUNTS=dummy:$AZURE_STORAGE_ACCOUNT_KEY daemon azurite node_modules/.bin/azurite-blob \
    --blobHost 127.0.0.1 --inMemoryPersistence --disableTelemetry --skipApiVersionCheck --silent
  await make_container
}

# The request is signed as Azure's "Shared Key" scheme asks: eleven standard headers are empty.
make_container() {
  local date="x-ms-date:$(LC_ALL=C date -u '+%a, %d %b %Y %T GMT')" version=x-ms-version:2021-08-06
  local signed="PUT\n\n\n\n\n\n\n\n\n\n\n\n$date\n$version\n/dummy/dummy/sweep\nrestype:container"
  local signature=$(printf %b "$signed" | openssl dgst -sha256 -hmac dummysecret -binary | base64)
  curl -sSf --max-time 60 -X PUT -H "$date" -H "$version" \
    -H "Authorization: SharedKey dummy:$signature" "$AZURE_STORAGE_ENDPOINT/sweep?restype=container"
}
