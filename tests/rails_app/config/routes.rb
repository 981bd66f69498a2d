# frozen_string_literal: true

Rails.application.routes.draw do
  get "fast" => "posts#fast"
  get "slow" => "posts#slow"
  get "popular" => "posts#popular"
  resources :posts, only: %i[index show]
end
