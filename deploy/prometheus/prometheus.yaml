global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yaml]

scrape_configs:
  - job_name: memstream
    # Compose's DNS answers with every replica of a service, so `--scale` needs no change here.
    dns_sd_configs:
      - {type: A, port: 8480, names: [query]}
      - {type: A, port: 9100, names: [turn-lane, fact-lane, upkeep]}
    relabel_configs:
      - {source_labels: [__meta_dns_name], target_label: component}
