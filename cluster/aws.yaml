# ray up cluster/aws.yaml, then ray dashboard cluster/aws.yaml and submit to 127.0.0.1:8265.
# Push the CPU image to a registry of yours first, and make a token: ray get-auth-token --generate
cluster_name: wordvec
max_workers: 8
idle_timeout_minutes: 10
provider: {type: aws, region: us-east-1}
auth: {ssh_user: ubuntu}
docker:
  image: wordvec:0.3.0-cpu
  container_name: wordvec
  run_options: [--env RAY_AUTH_MODE=token]
file_mounts:
  ~/.ray/auth_token: ~/.ray/auth_token
head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}
    node_config: {InstanceType: m7a.xlarge}
  worker:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 16}
    node_config:
      InstanceType: c7a.4xlarge
      IamInstanceProfile: {Name: ray-autoscaler-v1}  # gives the workers S3, as the head has
setup_commands: []
head_setup_commands: []
head_start_ray_commands:
  - ray stop
  - ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379
