# An S3 server (SeaweedFS, from conda-forge) on 127.0.0.1:18333, with an empty bucket "sweep".

fetch() { micromamba create -q -y -p "$PWD/server" --override-channels -c conda-forge seaweedfs; }

start() {
  rm -rf data; mkdir data
  cat >s3.json <<E
{"identities": [{"name": "test", "actions": ["Admin", "Read", "Write", "List"],
                 "credentials": [{"accessKey": "dummy", "secretKey": "dummysecret"}]}]}
E
  cat >env.sh <<E
export AWS_ACCESS_KEY_ID=dummy AWS_SECRET_ACCESS_KEY=dummysecret AWS_EC2_METADATA_DISABLED=true
export AWS_DEFAULT_REGION=us-east-1 AWS_ENDPOINT_URL=http://127.0.0.1:18333 AWS_ALLOW_HTTP=true
E
  . ./env.sh
  daemon weed server/bin/weed server -dir="$PWD/data" -ip=127.0.0.1 -ip.bind=127.0.0.1 \
    -master.telemetry=false -master.port=19333 -volume.port=18080 -filer.port=18888 \
    -master.volumeSizeLimitMB=64 -volume.max=50 \
    -filer.localSocket="$PWD/data/filer.sock" -s3.localSocket="$PWD/data/s3.sock" \
    -s3 -s3.port=18333 -s3.port.iceberg=0 -s3.config="$PWD/s3.json"
  await put sweep
  await put sweep/first --data written  # the server makes its volumes now, and not during a test
}

put() {
  curl -sSf --max-time 60 --aws-sigv4 aws:amz:us-east-1:s3 -u dummy:dummysecret \
    -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' -X PUT "$AWS_ENDPOINT_URL/$1" "${@:2}"
}
